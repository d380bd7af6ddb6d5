package promcheck

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/forkjoin/forkjoin/pool"
	"github.com/forkjoin/forkjoin/pool/metrics"
)

// parse returns the samples in text, which must pass the linter and repeat no series.
func parse(t *testing.T, text []byte) model.Vector {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	byName, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	var families []*dto.MetricFamily
	for _, f := range byName {
		families = append(families, f)
	}
	if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
		t.Fatalf("lint: %v, error %v", problems, err)
	}
	samples, err := expfmt.ExtractSamples(new(expfmt.DecodeOptions), families...)
	if err != nil {
		t.Fatal(err)
	}
	if len(values(samples)) != len(samples) {
		t.Fatalf("a series is repeated in\n%s", text)
	}
	return samples
}

func values(samples model.Vector) map[string]float64 {
	m := make(map[string]float64)
	for _, s := range samples {
		m[s.Metric.String()] = float64(s.Value)
	}
	return m
}

func write(t *testing.T, stats ...pool.Stats) model.Vector {
	t.Helper()
	var text bytes.Buffer
	if err := metrics.WritePrometheus(&text, stats...); err != nil {
		t.Fatal(err)
	}
	return parse(t, text.Bytes())
}

func expectValues(t *testing.T, samples model.Vector, expected map[string]float64) {
	t.Helper()
	actual := values(samples)
	for series, value := range expected {
		if actual[series] != value {
			t.Errorf("%s is %v, expected %v", series, actual[series], value)
		}
	}
}

func TestValues(t *testing.T) {
	expectValues(t, write(t, pool.Stats{
		Name: "p", Pin: pool.PinNode, Queued: 5, LocalSteals: 10, CacheSteals: 7, RemoteSteals: 2,
		Nodes: []pool.NodeStats{{Node: 4, Share: 6, Steals: []pool.StealStats{{From: 8, Count: 2}}}, {Node: 8}},
	}), map[string]float64{
		`forkjoin_info{pin="node", pool="p", state="running"}`:       1,
		`forkjoin_queued_tasks{pool="p"}`:                            5,
		`forkjoin_node_parallelism{node="4", pool="p"}`:              6,
		`forkjoin_steals_total{pool="p", within="cache"}`:            7,
		`forkjoin_steals_total{pool="p", within="node"}`:             3,
		`forkjoin_steals_total{pool="p", within="machine"}`:          2,
		`forkjoin_remote_steals_total{from="8", node="4", pool="p"}`: 2,
	})
}

func TestScrape(t *testing.T) {
	p, err := pool.New(pool.Config{Name: "live", Parallelism: 3})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	server := httptest.NewServer(metrics.Handler(p))
	defer server.Close()
	resp, err := http.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if format := expfmt.ResponseFormat(resp.Header); err != nil || format.FormatType() != expfmt.TypeTextPlain {
		t.Fatalf("format %q, error %v", format, err)
	}
	expectValues(t, parse(t, text), map[string]float64{`forkjoin_parallelism{pool="live"}`: 3})
}

func FuzzNamesStayText(f *testing.F) {
	for _, name := range []string{
		"", "a", `"`, `\`, `\n`, `x\"`, "a\nb", "a\r\n", "\x00\t", "\xff\xfe", "日本語", "%s%d", "a#2",
		"\"} 1\nforkjoin_workers{pool=\"x", "# HELP x", `a",state="b`, strings.Repeat("long", 1<<12),
	} {
		f.Add(name, "a")
	}
	f.Fuzz(func(t *testing.T, name, other string) {
		samples := write(t, pool.Stats{Name: name, Workers: 77}, pool.Stats{Name: other}, pool.Stats{Name: other}, pool.Stats{Name: name})
		if expected := 4 * len(write(t, pool.Stats{})); len(samples) != expected {
			t.Fatalf("%d series, expected %d", len(samples), expected)
		}
		first := samples[slices.IndexFunc(samples, func(s *model.Sample) bool { return s.Value == 77 })]
		if actual := string(first.Metric["pool"]); actual != strings.ToValidUTF8(name, "\uFFFD") {
			t.Errorf("%q came back as %q", name, actual)
		}
	})
}
