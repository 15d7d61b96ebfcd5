-- Statistics are read from the tables, so their cache goes.
DROP TRIGGER run_updated;
DROP TRIGGER run_deleted;
DROP TABLE digest;
