"""The browser game. The page only draws the table, and the server holds the rules and the hidden cards."""
