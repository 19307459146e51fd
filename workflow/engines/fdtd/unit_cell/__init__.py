"""An infinite crystal, lit by plane waves. Reciprocity turns their fields into emission."""
