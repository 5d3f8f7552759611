-- `pattern` with each of the space-separated words in place of %s: expressions for same_results.
CREATE FUNCTION for_each(pattern text, words text) RETURNS text[]
LANGUAGE sql AS $$ SELECT ARRAY(SELECT format(pattern, word) FROM regexp_split_to_table(words, '\s+') word) $$;
