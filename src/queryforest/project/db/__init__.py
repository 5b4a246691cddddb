"""`project.db`. All of the SQL is in this folder, and each function works inside its caller's transaction."""
