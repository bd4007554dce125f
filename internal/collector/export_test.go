package collector

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evalloop/evalloop/internal/testkit"
	"github.com/evalloop/evalloop/stats"
)

const specialCharacterName = `=<b>"it's"</b>`

// postSuccesses stores one successful attempt of the model specialCharacterName for each of times.
func (f *fixture) postSuccesses(times ...time.Time) {
	var lines []byte
	for _, at := range times {
		attempt := stats.Attempt{
			At: at, Provider: "p", Model: specialCharacterName, Phase: stats.PhasePaid, Outcome: stats.OK, Ms: 20, CostUSD: 0.25,
		}
		lines = attempt.AppendLine(lines)
	}
	must(f.newClient().PostAttempts(f.Context(), "", lines))
}

func TestGetChart_ReturnsBucketsAndRejectsInvalidParameters(t *testing.T) {
	f := newFixture(t).startCollector()
	now := f.now()
	f.postSuccesses(now, now.Add(-3*time.Hour), now.Add(-50*time.Hour))
	options := stats.ChartOptions{
		From: now.Add(-24 * time.Hour), To: now.Add(time.Second), Step: time.Hour, Model: specialCharacterName, Limit: 1,
	}
	chart := must(f.newClient().GetChart(t.Context(), options))
	if len(chart.Series) != 1 || len(chart.Series[0].Points) != 2 || *chart.Series[0].Points[1].P95Ms != 20 || chart.StepSeconds != 3600 {
		t.Errorf("chart = %+v, expected one series with two hourly points and a p95 of 20 ms", chart)
	}
	for path, expected := range map[string]string{
		"/chart?from=yesterday&limit=x": "(and 1 more)",
		"/chart?step=5m":                "1m, 10m, 1h or 24h",
		"/chart?from=0000-01-01":        "400 buckets",
		"/export":                       "must be a UTC date",
		"/export?day=2027-02-30":        "must be a UTC date",
	} {
		if status, body := f.sendRequest(http.MethodGet, path, ""); status != 400 || !strings.Contains(body, expected) {
			t.Errorf("GET %s = %d %s, expected 400 with %q", path, status, body, expected)
		}
	}
}

func TestExport_FilesAreReadableByDuckDBCLI(t *testing.T) {
	skipIfShort(t)
	duckdb := os.Getenv("EVALLOOP_DUCKDB")
	if duckdb == "" {
		t.Skip("EVALLOOP_DUCKDB is not set to the path of the DuckDB CLI")
	}
	f := newFixture(t)
	f.cfg.Collector.Export.Schedule = "@every 1s"
	f.cfg.Collector.Export.Dir = t.TempDir()
	f.startCollector().postSuccesses(f.now(), f.now().AddDate(0, 0, -1), f.now().AddDate(0, 0, -1))
	downloads := t.TempDir()
	for _, day := range append(must(f.newClient().ListExportDays(t.Context())), "2020-01-01") {
		file := must(f.newClient().DownloadExport(t.Context(), day))
		must(0, os.WriteFile(filepath.Join(downloads, day+".parquet"), must(io.ReadAll(file)), 0o600))
		file.Close()
	}
	testkit.WaitUntil(t, "both days are exported", func() bool {
		return len(must(filepath.Glob(filepath.Join(f.cfg.Collector.Export.Dir, "*.parquet")))) == 2
	})
	for _, dir := range []string{downloads, f.cfg.Collector.Export.Dir} {
		query := fmt.Sprintf(`select model, count(*), count(distinct "at"::date), sum(cost_usd) from '%s/*.parquet' group by all`, dir)
		output, err := exec.Command(duckdb, "-list", "-noheader", "-c", query).CombinedOutput()
		if expected := specialCharacterName + "|3|2|0.750000000\n"; err != nil || string(output) != expected {
			t.Errorf("duckdb output = %q with error %v, expected %q", output, err, expected)
		}
	}
}

func TestMaintenance_ExpiresEventsAccordingToRetention(t *testing.T) {
	skipIfShort(t)
	for retention, expected := range map[time.Duration]int{0: 200, 90 * 24 * time.Hour: 410} {
		t.Run(retention.String(), func(t *testing.T) {
			f := newFixture(t)
			f.cfg.Collector.Retention = retention
			f.cfg.Collector.Export.Schedule = "@yearly"
			old := f.now().AddDate(0, 0, -92)
			f.startCollector().postSuccesses(old, f.now().AddDate(0, 0, -89))
			f.stopCollector()

			store := must(openStore(f.cfg, testkit.NewLogger(t), f.now))
			jobs := must(newMaintenance(f.cfg.Collector, store, nil, newMetrics(nil, store), testkit.NewLogger(t)))
			for range 2 {
				for _, job := range jobs.jobs {
					if job != jobs.scoresJob {
						must(0, job.work(t.Context()))
					}
				}
			}
			must(0, store.Close())

			status, _ := f.startCollector().sendRequest(http.MethodGet, "/export?day="+old.UTC().Format(time.DateOnly), "")
			if status != expected {
				t.Errorf("export status of the 92-day-old day = %d, expected %d", status, expected)
			}
			f.assertRows(`select (select count(*) from attempts where time > now() - interval 90 day),
				(select sum(attempts) from attempts_by_day), count(*)
				from read_parquet(export_dir() || '/*.parquet')`, "[[1 2 2]]")
		})
	}
}
