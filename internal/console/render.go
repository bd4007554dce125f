package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/gin-gonic/gin"
)

//go:embed templates static
var embeddedFiles embed.FS

const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// staticVersion is a cache-busting value that changes at each process start.
var staticVersion = rand.Text()[:8]

var templateFuncs = template.FuncMap{
	"buildStaticURL":     buildStaticURL,
	"findBaselineRef":    findBaselineRef,
	"formatBound":        formatBound,
	"formatCount":        formatCount,
	"formatCountOf":      formatCountOf,
	"formatFraction":     formatFraction,
	"formatJSON":         formatJSON,
	"formatMeasure":      formatMeasure,
	"formatMilliseconds": formatMilliseconds,
	"formatNumber":       formatNumber,
	"formatPValue":       formatPValue,
	"formatSentence":     formatSentence,
	"formatSigned":       formatSigned,
	"formatUSD":          formatUSD,
	"formatUTC":          formatUTC,
	"join":               strings.Join,
	"newBadge":           newBadge,
	"newPassCount":       newPassCount,
	"truncateText":       truncateText,
}

var getPageTemplates = sync.OnceValue(parsePageTemplates)

// parsePageTemplates returns a template set for each file in templates/pages, keyed by page name. Each file overrides
// blocks of layout.html. The files are embedded, so an error is a bug and panics.
func parsePageTemplates() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(templateFuncs).ParseFS(embeddedFiles, "templates/*.html"))
	entries, _ := embeddedFiles.ReadDir("templates/pages")

	sets := map[string]*template.Template{}
	for _, entry := range entries {
		set := template.Must(shared.Clone())
		name := strings.TrimSuffix(entry.Name(), ".html")
		sets[name] = template.Must(set.ParseFS(embeddedFiles, "templates/pages/"+entry.Name()))
	}
	return sets
}

// renderPage buffers the output, so it writes nothing if the template fails.
func renderPage(ginCtx *gin.Context, name string, data templateData) error {
	var html bytes.Buffer
	if err := getPageTemplates()[name].Execute(&html, data); err != nil {
		return err
	}

	status := http.StatusOK
	if data.Error != nil {
		status = data.Error.status
	}
	setSecurityHeaders(ginCtx, "no-store")
	ginCtx.Data(status, "text/html; charset=utf-8", html.Bytes())
	return nil
}

func setSecurityHeaders(ginCtx *gin.Context, cacheControl string) {
	ginCtx.Header("Content-Security-Policy", contentSecurityPolicy)
	ginCtx.Header("X-Content-Type-Options", "nosniff")
	ginCtx.Header("Referrer-Policy", "same-origin")
	ginCtx.Header("Cache-Control", cacheControl)
}

func buildStaticURL(file string) string {
	return pathPrefix + "static/" + file + "?v=" + staticVersion
}

func serveStaticFile(ginCtx *gin.Context) {
	setSecurityHeaders(ginCtx, "max-age=86400")
	http.ServeFileFS(ginCtx.Writer, ginCtx.Request, embeddedFiles, "static/"+path.Base(ginCtx.Param("file")))
}
