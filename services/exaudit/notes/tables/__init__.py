"""Tables of any format as streams of rows."""
