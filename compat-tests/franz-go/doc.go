// Package franzgo runs franz-go's own tests, unmodified, on one broker and on
// three, or on a given HOST:PORT.
//
//	compat-tests/run franz-go [-short] [-tests PATTERN] [-run /brokers=1] [HOST:PORT]
//
// With -short the tests move 20,000 records in place of 500,000. The suite's own
// variables, such as KGO_TEST_RF and KGO_LOG_LEVEL, are passed on.
package franzgo
