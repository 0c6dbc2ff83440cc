"""A file for each verb, with the Python function that does its work."""
