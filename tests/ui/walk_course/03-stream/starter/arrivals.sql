CREATE OR REFRESH STREAMING TABLE arrivals AS
SELECT n FROM STREAM read_files('/Volumes/walk/stream/files', format => 'csv', header => true, schema => 'n INT')
WHERE n > 5;
