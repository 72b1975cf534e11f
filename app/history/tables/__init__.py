"""Any table: a CSV file, or JSON records of no known format."""
