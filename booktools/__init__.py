"""Tools that edit, build and publish the book. They are not part of the library."""
