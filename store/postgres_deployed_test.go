package store

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/remit-pdp/remit/internal/testkit/pgtest"
)

// asOwner hands the database to a new role that is no superuser, and returns the role and its URL.
func asOwner(t *testing.T, database string, connections int) (role, address string) {
	parsed, err := url.Parse(database)
	must(t, err)
	role = "role_" + strings.ToLower(rand.Text())
	pgtest.Exec(t, database, fmt.Sprintf(`SET password_encryption = md5; CREATE ROLE %s LOGIN PASSWORD 'hunter2' CONNECTION LIMIT %d;
		ALTER DATABASE %s OWNER TO %[1]s`, role, connections, parsed.Path[1:]))
	parsed.User = url.UserPassword(role, "hunter2")
	return role, parsed.String()
}

// serveManyTenants has 16 tenants write, read and scan at once through each replica. No call may fail or be lost.
func serveManyTenants(t *testing.T, replicas ...*DB) {
	const tenants, rounds = 16, 5
	var callers sync.WaitGroup
	for i := range tenants * len(replicas) {
		db, tenant := replicas[i/tenants], Space(fmt.Sprint("t", i%tenants))
		callers.Go(func() {
			for range rounds {
				written := db.Update(t.Context(), []Space{tenant}, func(tx *Tx) error {
					increment(tx, tenant, "n")
					return nil
				})
				read := db.View(t.Context(), getting(tenant, "n", new(string)))
				confirmed := db.Update(t.Context(), []Space{tenant}, getting(tenant, "n", new(string)))
				_, scanned := db.Spaces(t.Context())
				if written != nil || read != nil || confirmed != nil || scanned != nil {
					t.Errorf("write: %v; read: %v; durable read: %v; scan: %v", written, read, confirmed, scanned)
					return
				}
			}
		})
	}
	callers.Wait()
	for i := range tenants {
		expect(t, replicas[0], Space(fmt.Sprint("t", i)), "n", fmt.Sprint(rounds*len(replicas)))
	}
}

// occupy takes connections, as another program would, and returns a function that frees them.
func occupy(t *testing.T, database string, count int) (free func()) {
	var conns []*pgx.Conn
	for range count {
		conn, err := pgx.Connect(t.Context(), database)
		must(t, err)
		conns = append(conns, conn)
	}
	return func() {
		for _, conn := range conns {
			must(t, conn.Close(t.Context()))
		}
	}
}

func TestCallsWaitWhenConnectionsAreFew(t *testing.T) {
	t.Run("a role with one", func(t *testing.T) {
		_, database := asOwner(t, pgtest.URL(t), 1)
		serveManyTenants(t, open(t, database))
	})
	t.Run("a role with four, for two replicas", func(t *testing.T) {
		_, database := asOwner(t, pgtest.URL(t), 4)
		serveManyTenants(t, open(t, database), open(t, database))
	})
	t.Run("a server whose connections others have taken", func(t *testing.T) {
		_, database := asOwner(t, pgtest.New(t, "max_connections=23", "fsync=off").URL(t), -1)
		defer occupy(t, database, 18)()
		serveManyTenants(t, open(t, database))
	})
}

func TestWithNoConnectionFreeTheErrorSaysWhatToChange(t *testing.T) {
	t.Parallel()
	admin := pgtest.URL(t)
	role, database := asOwner(t, admin, 4)
	db := openImpatient(t, database)
	pgtest.Exec(t, admin, "ALTER ROLE "+role+" CONNECTION LIMIT 0")
	disconnectAll(t, admin)
	_, err := openPostgres(t.Context(), database, shortTimeouts)
	wantMessage(t, err, "raise the connection limit")
	_, err = db.Spaces(t.Context())
	wantMessage(t, err, "raise the connection limit")
	pgtest.Exec(t, admin, "ALTER ROLE "+role+" CONNECTION LIMIT 4")
	awaitPut(t, db, "k", "v")
}

func TestStoreWorksBehindPgBouncer(t *testing.T) {
	for name, settings := range map[string][]string{
		"transaction mode": {"pool_mode=transaction", "default_pool_size=3", "server_round_robin=1"},
		"session mode":     {"pool_mode=session", "default_pool_size=40"},
		"few clients":      {"pool_mode=transaction", "max_client_conn=4"},
	} {
		t.Run(name, func(t *testing.T) {
			database := pgtest.Pooler(t, pgtest.URL(t), settings...)
			serveManyTenants(t, open(t, database), open(t, database))
		})
	}
	// Each replica has a pooler of its own here, since one could take every session of a shared pool that is too small.
	t.Run("few sessions", func(t *testing.T) {
		database := pgtest.URL(t)
		replica := func() *DB { return open(t, pgtest.Pooler(t, database, "pool_mode=session", "default_pool_size=2")) }
		serveManyTenants(t, replica(), replica())
	})
}

func TestSettingsHoldInEachPooledTransactionAndNoLonger(t *testing.T) {
	direct := pgtest.URL(t)
	pooled := pgtest.Pooler(t, direct, "pool_mode=transaction", "default_pool_size=1")
	db := open(t, pooled)
	pgtest.Exec(t, direct, `
		CREATE TABLE seen (timeout text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN INSERT INTO seen VALUES (current_setting('lock_timeout')); RETURN NEW; END $$;
		CREATE TRIGGER note BEFORE INSERT ON remit_data FOR EACH ROW EXECUTE FUNCTION note()`)
	put(t, db, "t", "k", "v")
	expect(t, db, "t", "k", "v")
	during := ask[string](t, direct, `SELECT timeout FROM seen`)
	after := ask[string](t, pooled+"&default_query_exec_mode=exec", `SHOW lock_timeout`)
	if during != "8s" || after != "0" {
		t.Errorf("lock_timeout was %s for Remit, and %s for the pooler's next client", during, after)
	}
}

func TestWhatAPoolerRefusesIsExplained(t *testing.T) {
	_, err := Open(t.Context(), pgtest.Pooler(t, pgtest.URL(t), "pool_mode=statement"))
	wantMessage(t, err, "set the pooler's pool_mode")
	_, err = Open(t.Context(), pgtest.Pooler(t, pgtest.URL(t))+"&search_path=public")
	wantMessage(t, err, "ALTER ROLE")
}

func TestLibpqParametersWork(t *testing.T) {
	database := pgtest.URL(t)
	parsed, err := url.Parse(database)
	must(t, err)
	put(t, open(t, database), "t", "k", "v")
	for _, address := range []string{
		database + "&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=9000",
		database + "&keepalives=0&gssencmode=disable&sslcompression=0&client_encoding=auto&load_balance_hosts=random",
		database + "&gssencmode=prefer&ssl_min_protocol_version=TLSv1.3&fallback_application_name=fallback",
		strings.Replace(database, "127.0.0.1", "db.invalid", 1) + "&hostaddr=127.0.0.1",
		strings.Replace(database, parsed.Host, "", 1) + "&hostaddr=127.0.0.1&port=" + parsed.Port(),
	} {
		expect(t, open(t, address), "t", "k", "v")
	}
	if ask[int](t, database, `SELECT count(*) FROM pg_stat_activity WHERE application_name = 'fallback'`) == 0 {
		t.Error("no connection has the fallback name")
	}
}

func TestHostAddressKeepsTheChecksOfTLS(t *testing.T) {
	for address, name := range map[string]string{
		"postgres://db.invalid/remit?": "db.invalid",
		"postgres:///remit?host=/run&": "127.0.0.1",
	} {
		config, err := parsePostgresURL(address + "hostaddr=127.0.0.1&sslmode=verify-full&ssl_min_protocol_version=TLSv1.3")
		must(t, err)
		settings := config.ConnConfig.TLSConfig
		if settings == nil || settings.ServerName != name || settings.InsecureSkipVerify || settings.MinVersion != tls.VersionTLS13 {
			t.Errorf("%s has the TLS settings %+v", address, settings)
		}
	}
}

func TestParametersThatCannotWorkSayWhatToChange(t *testing.T) {
	database := pgtest.URL(t)
	for parameter, want := range map[string]string{
		"gssencmode=require":           "use sslmode=verify-full",
		"sslcrl=revoked.pem":           "sslcrl asks for is not supported",
		"keepalives_idle=soon":         "keepalives_idle must be a whole number",
		"hostaddr=db.invalid":          "numeric IP address",
		"hostaddr=127.0.0.1,127.0.0.1": "one address for each host",
		"ssl_min_protocol_version=1.3": "must be TLSv1.2 or TLSv1.3",
		"schema=public":                "if the URL has that parameter, remove it",
	} {
		_, err := Open(t.Context(), database+"&"+parameter)
		wantMessage(t, err, want)
	}
}

func TestRoleNeedsNoRightToEmitMessages(t *testing.T) {
	t.Parallel()
	admin := pgtest.New(t, "synchronous_standby_names=absent", "synchronous_commit=local", "fsync=off").URL(t)
	pgtest.Exec(t, admin, `DO $$ DECLARE f regprocedure; BEGIN
		FOR f IN SELECT oid FROM pg_proc WHERE proname = 'pg_logical_emit_message' LOOP
			EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', f);
		END LOOP; END $$`)
	_, database := asOwner(t, admin, -1)
	must(t, open(t, database).Update(t.Context(), []Space{"t"}, getting("t", "k", new(string))))
	if rows := ask[int](t, admin, `SELECT count(*) FROM remit_data WHERE space = ''`); rows != 0 {
		t.Errorf("%d scratch rows were left", rows)
	}
}

func TestErrorsOfCallsNameNoHostUserOrDatabase(t *testing.T) {
	t.Parallel()
	cluster := pgtest.New(t, "fsync=off")
	admin, other := cluster.URL(t), cluster.URL(t)
	role, database := asOwner(t, admin, -1)
	parsed, err := url.Parse(database)
	must(t, err)
	name := parsed.Path[1:]
	db := open(t, database)
	check := func(want string) {
		t.Helper()
		_, scanned := db.Spaces(t.Context())
		read := db.View(t.Context(), getting("t", "k", new(string)))
		for _, err := range []error{scanned, read, db.Update(t.Context(), []Space{"t"}, putting("t", "k", "v"))} {
			wantMessage(t, err, want)
			for _, private := range []string{role, name, parsed.Hostname(), parsed.Port(), "hunter2"} {
				if strings.Contains(err.Error(), private) {
					t.Errorf("%q is in %q", private, err)
				}
			}
		}
	}
	for _, step := range []struct{ change, want string }{
		{"ALTER ROLE " + role + " SET default_transaction_read_only = on", "a server that accepts writes"},
		{"REVOKE CONNECT ON DATABASE " + name + " FROM PUBLIC, " + role, "permission denied"},
		{"ALTER ROLE " + role + " PASSWORD 'changed'", "authentication failed"},
	} {
		pgtest.Exec(t, other, step.change)
		disconnectAll(t, admin)
		check(step.want)
	}
	cluster.Stop(t)
	check("connection refused")
}

func TestPooledTransactionRefusesAStandby(t *testing.T) {
	t.Parallel()
	primary := pgtest.New(t, "fsync=off")
	database := primary.URL(t)
	standby := primary.Standby(t)
	begin := func(address string) error {
		conn, err := pgx.Connect(t.Context(), address)
		must(t, err)
		defer conn.Close(t.Context())
		settings := &pgx.Batch{}
		(&pool{behindPooler: true}).queuePoolerSettings(settings)
		return conn.SendBatch(t.Context(), settings).Close()
	}
	must(t, begin(database))
	wantMessage(t, begin(standby.AddTo(database)), "point it at the primary")
}
