"""The far field of a box of fields, through the flat stack round it."""
