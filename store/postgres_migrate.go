package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// pgMigrations[n] takes a database from format n to n+1. Format 0 has none of the tables.
var pgMigrations = []string{`
CREATE TABLE remit_format (format integer NOT NULL);
INSERT INTO remit_format VALUES (0);

CREATE TABLE remit_data (
  space bytea NOT NULL,
  key   bytea NOT NULL,
  value bytea NOT NULL,
  PRIMARY KEY (space, key)
) WITH (fillfactor = 90);

-- A row for each space in which a stable key was ever written. Any other has version 0.
CREATE TABLE remit_versions (
  space    bytea PRIMARY KEY,
  version  bigint NOT NULL, -- random, so that none comes back after a restore or a failover
  previous bigint NOT NULL,
  changed  bytea[]          -- the stable keys written since previous; null if there were many
) WITH (fillfactor = 50)`,
}

// migrate locks only if there is something to do, so a replica that starts holds up no other.
func (pg *pgBackend) migrate(ctx context.Context) error {
	checking, cancel := context.WithTimeout(ctx, pg.timeouts.answer)
	defer cancel()
	if format, err := pgFormat(checking, pg.writers); err != nil || format == len(pgMigrations) {
		return err
	}
	return pgx.BeginTxFunc(ctx, pg.writers, pgx.TxOptions{BeginQuery: sqlBeginWrite}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(checking, sqlLockExclusive, lockID(System)); err != nil {
			return err
		}
		return migrateLocked(ctx, tx)
	})
}

func migrateLocked(ctx context.Context, tx pgx.Tx) error {
	format, err := pgFormat(ctx, tx)
	if err != nil || format == len(pgMigrations) {
		return err
	}
	for _, statements := range append([]string{sqlCommitDurably}, pgMigrations[format:]...) {
		if _, err := tx.Exec(ctx, statements); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, `UPDATE remit_format SET format = $1`, len(pgMigrations))
	return err
}

type rowQuerier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func pgFormat(ctx context.Context, db rowQuerier) (format int, err error) {
	const sqlExists = `SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'remit_format' AND schemaname = ANY (current_schemas(false)))`
	var exists bool
	if err := db.QueryRow(ctx, sqlExists).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	if err := db.QueryRow(ctx, `SELECT format FROM remit_format`).Scan(&format); err != nil {
		return 0, err
	}
	return format, checkFormat(format, len(pgMigrations))
}
