-- A request that holds a row's lock while it waits for something else. See docs/walkthrough.md.
BEGIN;
UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;
\sleep 10 ms
COMMIT;
