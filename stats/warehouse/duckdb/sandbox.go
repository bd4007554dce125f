package duckdb

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	duckdbgo "github.com/duckdb/duckdb-go/v2"

	"github.com/evalloop/evalloop/stats/warehouse"
)

const (
	onlySelectMessage = "only a single SELECT is allowed"
	// The export directory may contain other files, and DuckDB lets a query open the database file itself.
	onlyParquetMessage = "the only files that a query may read are the Parquet files in export_dir(), " +
		"as in read_parquet(export_dir() || '/*.parquet')"
)

var (
	// readOnlyNodeTypes is an allowlist, because the WITH clause of a SELECT may contain a DELETE, an INSERT or a COPY.
	readOnlyNodeTypes = strings.Fields("SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE CTE_NODE")
	// Other table functions can read files (including the database file), run SQL from a string, start
	// checkpoints or change logging, despite the locked settings.
	allowedTableFunctions = strings.Fields(`range generate_series unnest repeat json_each json_tree read_parquet
		duckdb_columns duckdb_views duckdb_tables duckdb_functions duckdb_keywords duckdb_types duckdb_settings
		pragma_table_info pragma_version pragma_database_size pg_timezone_names`)
	deniedFunctions = strings.Fields("sleep_ms write_log json_serialize_plan")
)

// validateStatement returns an error unless query is a single SELECT without side effects. It only parses query, because
// binding a statement can already have side effects.
func validateStatement(ctx context.Context, conn *sql.Conn, query string) error {
	var serialized []byte
	const serializeSQL = `select json_serialize_sql(?::varchar, skip_null := true, skip_empty := true)::varchar`
	if err := conn.QueryRowContext(ctx, serializeSQL, query).Scan(&serialized); err != nil {
		return err
	}

	var parsed struct {
		ErrorType    string `json:"error_type"`
		ErrorMessage string `json:"error_message"`
		Position     string `json:"position"`
		Statements   []any  `json:"statements"`
	}
	switch err := json.Unmarshal(serialized, &parsed); {
	case err != nil:
		return warehouse.NewQueryError("the query exceeds the maximum nesting depth")
	case parsed.ErrorType == "parser" && parsed.Position != "":
		return warehouse.NewQueryError("%s, at offset %s%s", parsed.ErrorMessage, parsed.Position, buildKeywordHint(query))
	case parsed.ErrorType == "parser":
		return warehouse.NewQueryError("%s", parsed.ErrorMessage)
	case len(parsed.Statements) != 1:
		return warehouse.NewQueryError(onlySelectMessage)
	}
	return validateTree(parsed.Statements)
}

// buildKeywordHint returns a hint to quote the column `at` if query contains that word, or "". DuckDB's error refers to the
// token after it.
func buildKeywordHint(query string) string {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return strings.ContainsRune(" \t\r\n,()<>=:;", r) })
	if slices.Contains(words, "at") {
		return `; at is a keyword, so write that column as "at" or time`
	}
	return ""
}

func validateTree(tree any) error {
	switch node := tree.(type) {
	case []any:
		for _, child := range node {
			if err := validateTree(child); err != nil {
				return err
			}
		}
	case map[string]any:
		if err := validateNode(node); err != nil {
			return err
		}
		for _, child := range node {
			if err := validateTree(child); err != nil {
				return err
			}
		}
	}
	return nil
}

func validateNode(node map[string]any) error {
	switch kind, _ := node["type"].(string); {
	case strings.HasSuffix(kind, "_NODE") && !slices.Contains(readOnlyNodeTypes, kind):
		return warehouse.NewQueryError(onlySelectMessage)
	case kind == "TABLE_FUNCTION":
		return validateTableFunction(node["function"])
	case kind == "BASE_TABLE":
		// DuckDB treats an unknown table name as a file path, joining the parts of the name with dots.
		name := strings.ToLower(fmt.Sprint(node["catalog_name"], ".", node["schema_name"], ".", node["table_name"]))
		if (strings.ContainsAny(name, `/\`) && !strings.HasSuffix(name, ".parquet")) || strings.HasSuffix(name, ".duckdb") {
			return warehouse.NewQueryError(onlyParquetMessage)
		}
	case slices.Contains(deniedFunctions, getFunctionName(node)):
		return warehouse.NewQueryError("the function %q is not allowed", getFunctionName(node))
	}
	return nil
}

func validateTableFunction(call any) error {
	name := getFunctionName(call)
	if !slices.Contains(allowedTableFunctions, name) {
		return warehouse.NewQueryError("the table function %q is not allowed; allowed functions: %s",
			name, strings.Join(allowedTableFunctions, ", "))
	}
	if arguments := getArguments(call); name == "read_parquet" && (len(arguments) == 0 || !isParquetPath(arguments[0])) {
		return warehouse.NewQueryError(onlyParquetMessage)
	}
	return nil
}

// isParquetPath reports whether an argument is provably a path, or a list of paths, ending in .parquet.
func isParquetPath(argument any) bool {
	if list := getMember(argument, "expression"); getFunctionName(list) == "list_value" {
		return !slices.ContainsFunc(getArguments(list), func(path any) bool { return !isParquetPath(path) })
	}
	path, isConstant := evaluateConstantPath(argument)
	// The operating system would truncate the path at a NUL byte.
	return isConstant && strings.HasSuffix(path, ".parquet") && !strings.ContainsRune(path, 0)
}

// evaluateConstantPath evaluates a concatenation of literals and export_dir(), treating export_dir() as empty.
func evaluateConstantPath(argument any) (path string, isConstant bool) {
	expression := getMember(argument, "expression")
	switch parts := getArguments(expression); {
	case getMember(argument, "name") != nil:
		return "", false
	case getFunctionName(expression) == "||" && len(parts) == 2:
		left, isLeftConstant := evaluateConstantPath(parts[0])
		right, isRightConstant := evaluateConstantPath(parts[1])
		return left + right, isLeftConstant && isRightConstant && right != ""
	}
	path = getLiteralText(argument)
	return path, path != "" || getFunctionName(expression) == "export_dir"
}

func getArguments(call any) []any {
	arguments, _ := getMember(call, "arguments").([]any)
	return arguments
}

func getLiteralText(argument any) string {
	text, _ := getMember(getMember(getMember(argument, "expression"), "literal"), "text").(string)
	return text
}

func getMember(node any, key string) any {
	object, _ := node.(map[string]any)
	return object[key]
}

func getFunctionName(node any) string {
	name, _ := getMember(node, "function_name").(string)
	return strings.ToLower(name)
}

// bindColumns returns the column names of query. It uses the driver connection's Prepare, because that of
// database/sql would execute every statement but the last.
func bindColumns(conn *sql.Conn, query string) (columns []string, err error) {
	err = conn.Raw(func(driverConn any) error {
		prepared, err := driverConn.(*duckdbgo.Conn).Prepare(query)
		if err != nil {
			return err
		}
		defer prepared.Close()
		statement := prepared.(*duckdbgo.Stmt)
		if kind, err := statement.StatementType(); err != nil || kind != duckdbgo.STATEMENT_TYPE_SELECT {
			return warehouse.NewQueryError(onlySelectMessage)
		}
		if statement.NumInput() > 0 {
			return warehouse.NewQueryError("the query has a parameter, which is not supported; use a literal value")
		}
		count, err := statement.ColumnCount()
		for i := 0; i < count && err == nil; i++ {
			var name string
			name, err = statement.ColumnName(i)
			columns = append(columns, name)
		}
		return err
	})
	return columns, err
}
