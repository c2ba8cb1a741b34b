"""What pipeline source imports, or finds among its globals."""
