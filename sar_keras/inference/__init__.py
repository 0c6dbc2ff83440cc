"""A trained run in use: the engines that run it, and its predictions for chips and for ships in scenes."""
