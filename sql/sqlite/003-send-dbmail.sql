-- ERP Outbox, schema version 3, for the embedded database, which has no procedures.

-- A row that is deleted before it is picked up must not leave its files to the next row with its id.
CREATE TRIGGER outbox_attachment_cleanup AFTER DELETE ON _send
BEGIN
  DELETE FROM outbox_attachment WHERE ID_SEND = OLD.ID_SEND;
END;

UPDATE outbox_meta SET value = '3' WHERE name = 'schema';
