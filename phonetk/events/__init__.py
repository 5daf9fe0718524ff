"""Stop bursts and other events on the 1 ms stream, after Niyogi, Mitra and Sondhi."""
