"""Self-contained HTML pages, with their pictures inside."""

from sar_keras.pages.rendering import chip_picture, picture, write_page

__all__ = ["chip_picture", "picture", "write_page"]
