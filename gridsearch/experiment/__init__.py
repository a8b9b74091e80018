"""The experiment: its file, its methods, and the grid of runs that it stands for."""
