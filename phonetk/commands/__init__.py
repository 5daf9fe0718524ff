"""What a command does with a user's files: batches, output folders, tables and data directory tools."""
