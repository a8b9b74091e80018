"""What leaves the program: the terminal summary, the report, and MLflow."""
