"""YAML files become frozen, checked records that know their place in the source."""
