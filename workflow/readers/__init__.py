"""Users' files as text, YAML trees and tables of numbers, however they were saved."""
