"""The tables of `project.db`. A new database takes every step, and an old one those that it lacks."""

from sqlite3 import Connection

APPLICATION = int.from_bytes(b"QFor")

_FORMAT_1 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE parts (number INTEGER PRIMARY KEY, file TEXT NOT NULL, rows INTEGER NOT NULL, bytes INTEGER NOT NULL,
    checksum INTEGER NOT NULL);
CREATE TABLE files (role TEXT NOT NULL, digest TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (role, digest, path));
CREATE TABLE batches (number INTEGER PRIMARY KEY, purpose TEXT NOT NULL, strategy TEXT, person TEXT,
    time TEXT NOT NULL, design TEXT);
CREATE TABLE handouts (batch INTEGER NOT NULL, row INTEGER NOT NULL, place INTEGER NOT NULL, score REAL NOT NULL,
    weight REAL, released INTEGER NOT NULL DEFAULT 0, teaching INTEGER, PRIMARY KEY (batch, row));
CREATE INDEX handouts_by_row ON handouts (row);
CREATE INDEX handouts_open ON handouts (batch) WHERE teaching IS NULL AND NOT released;
CREATE TABLE teachings (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, person TEXT NOT NULL,
    time TEXT NOT NULL, source TEXT, digest TEXT, size INTEGER NOT NULL, undoes INTEGER UNIQUE);
CREATE INDEX teachings_by_digest ON teachings (digest) WHERE digest IS NOT NULL;
CREATE TABLE entries (row INTEGER NOT NULL, teaching INTEGER NOT NULL, label TEXT, purpose TEXT NOT NULL,
    batch INTEGER, note TEXT, PRIMARY KEY (row, teaching)) WITHOUT ROWID;
CREATE INDEX entries_by_teaching ON entries (teaching);
CREATE TABLE latest (row INTEGER PRIMARY KEY, teaching INTEGER NOT NULL, label TEXT, purpose TEXT NOT NULL);
CREATE TABLE tallies (purpose TEXT NOT NULL, label TEXT NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (purpose, label));
CREATE TABLE figures (name TEXT PRIMARY KEY, value TEXT NOT NULL, time TEXT NOT NULL);
CREATE VIEW live AS SELECT * FROM entries WHERE NOT EXISTS (SELECT 1 FROM teachings WHERE undoes = entries.teaching);
CREATE VIEW pending AS SELECT * FROM handouts WHERE teaching IS NULL AND NOT released;
"""

# Each entry has a source, guesses and costs have tables, and what each taught file said is kept row by row. Format 1
# knew only the lines that it logged, and kept Label Studio's annotations among the settings.
_FORMAT_2 = """
ALTER TABLE entries ADD COLUMN source TEXT NOT NULL DEFAULT 'person';
ALTER TABLE teachings RENAME COLUMN source TO file;
ALTER TABLE batches ADD COLUMN file TEXT;
DROP INDEX teachings_by_digest;
DROP VIEW live;
CREATE VIEW live AS SELECT * FROM entries
    WHERE source = 'person' AND NOT EXISTS (SELECT 1 FROM teachings WHERE undoes = entries.teaching);
CREATE TABLE versions (number INTEGER PRIMARY KEY, person TEXT, teaching INTEGER, size INTEGER NOT NULL);
CREATE TABLE lines (row INTEGER NOT NULL, version INTEGER NOT NULL, origin TEXT NOT NULL, said TEXT NOT NULL,
    PRIMARY KEY (row, version, origin)) WITHOUT ROWID;
CREATE TABLE guesses (places BLOB NOT NULL, confidences BLOB NOT NULL);
CREATE TABLE written (number INTEGER PRIMARY KEY, guesses BLOB NOT NULL);
CREATE TABLE costs (start INTEGER PRIMARY KEY, packed BLOB NOT NULL);
INSERT INTO versions SELECT number, person, number, size FROM teachings WHERE file IS NOT NULL AND person != 'table';
INSERT INTO lines SELECT CAST(j.key AS INTEGER), number, 'annotation' || substr(j.key, instr(j.key, ' ')), j.value
    FROM versions JOIN settings s ON name = 'label studio ' || number, json_each(s.value) j;
INSERT INTO lines SELECT row, v.number, t.file, json_array(json(label), b.strategy IS 'review')
    FROM versions v JOIN teachings t USING (number) JOIN entries e ON e.teaching = v.number
    LEFT JOIN batches b ON b.number = e.batch
    WHERE NOT EXISTS (SELECT 1 FROM settings WHERE name = 'label studio ' || v.number);
DELETE FROM settings WHERE name GLOB 'label studio *';
"""

_STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(_STEPS)


def format_of(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def upgrade(db: Connection) -> None:
    """Within the caller's transaction, so that it is done whole or not at all."""
    for number, step in list(enumerate(_STEPS, 1))[format_of(db) :]:
        for statement in step.split(";"):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")
