"""Text, tables, JSON and the HTML page. All of it is made from plain data."""
