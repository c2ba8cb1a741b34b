-- TODO: one row for each update and expectation: update_id, expectation, passed, failed.
SELECT
  origin.update_id,
  details:flow_progress.data_quality.expectations
FROM event_log(TABLE(dbx_dlt_102.event_log.reports))
WHERE event_type = 'flow_progress'
