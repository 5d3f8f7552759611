"""Cases whose queries are whole plans: joins, subqueries, unions and groupings, nested."""
