"""One module per recipe step or command: reads files, runs jobs, writes files."""
