"""A fault in words, and in lines of code that show it again."""
