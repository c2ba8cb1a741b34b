WITH reported AS (
  SELECT
    origin.update_id,
    explode(from_json(
      details:flow_progress.data_quality.expectations,
      'array<struct<name: string, passed_records: bigint, failed_records: bigint>>'
    )) AS rule
  FROM event_log(TABLE(dbx_dlt_102.event_log.reports))
  WHERE event_type = 'flow_progress'
)
SELECT
  update_id,
  rule.name AS expectation,
  sum(rule.passed_records) AS passed,
  sum(rule.failed_records) AS failed
FROM reported
GROUP BY update_id, rule.name
