"""Boxes round ships, as detection datasets give them: to cut chips by, and to score detections against."""
