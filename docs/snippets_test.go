// Package docs_test type-checks the Go snippets of README.md and docs/*.md.
package docs_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	modulePrefix = "github.com/forkjoin/forkjoin/"

	// declarationsPath declares the identifiers that snippets use without declaring.
	declarationsPath = "testdata/declarations.go"
)

// defaultImports are the imports of a snippet that has no import declaration.
var defaultImports = []string{
	"context", "errors", "expvar", "fmt", "iter", "net/http", "os", "os/exec", "runtime", "runtime/pprof", "sync", "time",
	modulePrefix + "numa",
	modulePrefix + "pool",
	modulePrefix + "pool/metrics",
	modulePrefix + "pool/par",
	modulePrefix + "docs/testdata/ants",
	modulePrefix + "docs/testdata/errgroup",
	modulePrefix + "docs/testdata/pond",
}

var (
	snippetPattern     = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```$")
	declarationPattern = regexp.MustCompile(`^(func|type|import) `)
	unusedErrorPattern = regexp.MustCompile(`(declared|imported) and not used`)
)

// A snippet is the content of one fenced Go block.
type snippet struct {
	path      string
	firstLine int
	code      string
}

func extractSnippets(path, markdown string) (snippets []snippet) {
	markdown = strings.ReplaceAll(markdown, "\r\n", "\n")
	for _, match := range snippetPattern.FindAllStringSubmatchIndex(markdown, -1) {
		start, end := match[2], match[3]
		snippets = append(snippets, snippet{path, 1 + strings.Count(markdown[:start], "\n"), markdown[start:end]})
	}
	return snippets
}

// generateSource returns s as a Go file. Unindented func, type and import declarations
// stay at the top level, and all other lines become the body of a function that returns
// an error. Line directives make errors refer to the Markdown file.
func (s snippet) generateSource() string {
	var declarations, statements strings.Builder
	if !strings.HasPrefix(s.code, "import ") {
		for _, importPath := range defaultImports {
			fmt.Fprintf(&declarations, "import %q\n", importPath)
		}
	}
	isInDeclaration := false
	for i, line := range strings.Split(s.code, "\n") {
		output := &statements
		if isInDeclaration || declarationPattern.MatchString(line) {
			output = &declarations
			if isInDeclaration {
				isInDeclaration = line != "}" && line != ")"
			} else {
				isInDeclaration = !strings.HasSuffix(line, "}") && strings.ContainsAny(line, "({")
			}
		}
		fmt.Fprintf(output, "//line %s:%d:1\n%s\n", s.path, s.firstLine+i, line)
	}
	return fmt.Sprintf("package snippet\n%sfunc _() error {\n%sreturn nil\n}\n", &declarations, &statements)
}

// A checker type-checks snippets against the compiled packages of defaultImports.
type checker struct {
	fileSet  *token.FileSet
	importer types.Importer
}

func newChecker(t *testing.T) checker {
	if testing.Short() {
		t.Skip("runs go list, which compiles packages")
	}
	command := exec.Command("go", "list", "-export", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}")
	command.Args = append(command.Args, defaultImports...)
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go list -export: %v", err)
	}
	exportPaths := make(map[string]string)
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		exportPaths[fields[0]] = fields[1]
		// The test cache does not track a subprocess's inputs. Reading the source
		// directory invalidates a cached result when one of its files changes.
		_, err := os.ReadDir(fields[2])
		if err != nil {
			t.Fatal(err)
		}
	}
	fileSet := token.NewFileSet()
	return checker{fileSet, importer.ForCompiler(fileSet, "gc", func(importPath string) (io.ReadCloser, error) {
		if exportPaths[importPath] == "" {
			return nil, fmt.Errorf("package %q is not in defaultImports", importPath)
		}
		return os.Open(exportPaths[importPath])
	})}
}

// checkSnippet returns the syntax and type errors of s, except for unused variables and imports.
func (c checker) checkSnippet(s snippet) error {
	declarationsFile, declarationsErr := parser.ParseFile(c.fileSet, declarationsPath, nil, 0)
	snippetFile, snippetErr := parser.ParseFile(c.fileSet, "", s.generateSource(), 0)
	if declarationsErr != nil || snippetErr != nil {
		return errors.Join(declarationsErr, snippetErr)
	}
	var typeErrors []error
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if !unusedErrorPattern.MatchString(err.Error()) {
			typeErrors = append(typeErrors, err)
		}
	}}
	_, _ = config.Check("snippet", c.fileSet, []*ast.File{declarationsFile, snippetFile}, nil) // config.Error receives every error
	return errors.Join(typeErrors...)
}

func TestSnippetsCompile(t *testing.T) {
	c := newChecker(t)
	paths, err := filepath.Glob("*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found pages %q and error %v, expected at least one page", paths, err)
	}
	for _, path := range append(paths, "../README.md") {
		markdown, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		snippets := extractSnippets(path, string(markdown))
		if expected := strings.Count(string(markdown), "```go"); len(snippets) != expected {
			t.Errorf("%s: extracted %d snippets, expected %d", path, len(snippets), expected)
		}
		for _, s := range snippets {
			err := c.checkSnippet(s)
			if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestInvalidSnippetsAreReportedWithTheirLine(t *testing.T) {
	c := newChecker(t)
	for _, testCase := range []struct{ code, expected string }{
		{"par.ForAll(3, nil)", "page.md:4:5: undefined: par.ForAll"},
		{"par.For(3)", "page.md:4:10: not enough arguments"},
		{"par.Sort(orders)", "does not satisfy cmp.Ordered"},
		{"func run(w *pool.Worker) {\n\tw.Yield()\n}", "page.md:5:4: w.Yield undefined"},
		{"import \"fmt\"\npar.Sort(prices)", "page.md:5:1: undefined: par"},
		{"...", "page.md:4:1: expected statement"},
	} {
		snippets := extractSnippets("page.md", "# Title\n\n```go\n"+testCase.code+"\n```\n")
		err := c.checkSnippet(snippets[0])
		if !strings.Contains(fmt.Sprint(err), testCase.expected) {
			t.Errorf("snippet %q: got error %v, expected %q", testCase.code, err, testCase.expected)
		}
	}
}
