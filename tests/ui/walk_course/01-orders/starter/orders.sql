CREATE OR REFRESH MATERIALIZED VIEW orders AS
SELECT n FROM read_files('/Volumes/walk/shop/files', format => 'csv', header => true, schema => 'n INT')
WHERE n > 5;
