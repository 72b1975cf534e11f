"""The database: tables, transactions and one module for each kind of query."""
