package console

import (
	"strings"
	"time"

	"github.com/evalloop/evalloop/client"
)

// templateData is the root value of every page template.
type templateData struct {
	*pageRequest
	Title, Section string
	// Data is the view model that the page's loader returned.
	Data  any
	Error *pageError
}

// WithData returns a copy of d with another view model, for a shared template that also needs d's methods.
func (d templateData) WithData(data any) templateData {
	d.Data = data
	return d
}

type menuItem struct {
	link
	// PageName selects the item's icon and CSS class.
	PageName string
}

// BuildMenu returns the sections that the user's token may read.
func (d templateData) BuildMenu() []menuItem {
	var menu []menuItem
	for _, p := range pages {
		if p.section == p.name && (d.Token == nil || p.rule.Authorize(d.Token) == nil) {
			pageLink := link{Label: p.title, URL: d.BuildPageURL(p.name), Current: p.name == d.Section}
			menu = append(menu, menuItem{link: pageLink, PageName: p.name})
		}
	}
	return menu
}

// timestampView is the argument of the template "timestamp". It is the zero value for a zero time.
type timestampView struct{ RFC3339, Absolute, Relative string }

// FormatTime formats t as an absolute time, and relative to the time of the request.
func (d templateData) FormatTime(t time.Time) timestampView {
	if t.IsZero() {
		return timestampView{}
	}
	return timestampView{
		RFC3339:  t.UTC().Format(time.RFC3339),
		Absolute: formatUTC(t),
		Relative: formatRelativeTime(t, d.Now),
	}
}

// NewScorecardLink returns a link to the leaderboard of a stored scorecard.
func (d templateData) NewScorecardLink(document client.DocumentInfo) link {
	return link{Label: document.Ref(), URL: d.BuildPageURL("leaderboard", "ref", document.Ref())}
}

// emptyState is shown on a page without data. Command is a shell command that creates such data.
type emptyState struct{ Title, Text, Command string }

// NewEmptyState replaces the placeholders {registry} and {router} in command with the services' URLs.
func (d templateData) NewEmptyState(title, text, command string) emptyState {
	replacer := strings.NewReplacer(
		"{registry}", d.backends.registry.formatURL(),
		"{router}", d.backends.routers[0].formatURL(),
	)
	return emptyState{Title: title, Text: text, Command: replacer.Replace(command)}
}
