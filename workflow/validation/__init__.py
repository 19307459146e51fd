"""The verification cases behind `outcouple validate`. docs/validation.md describes them."""
