"""The elitist approach of Maj, Bonneau, Fohr and Laprie."""
