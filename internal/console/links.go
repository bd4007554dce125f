package console

import "slices"

// link is a hyperlink, usually one of a group of tabs or filters.
type link struct {
	Label, URL string
	// Current is true if the link points to the displayed view.
	Current bool
	// Count is the formatted number of items behind the link, or "".
	Count string
}

// parseEnumParam returns the value of the parameter name, which defaults to values[0], and a link for each of values.
// It returns the links even if the parameter is invalid.
func (r *pageRequest) parseEnumParam(name string, values ...string) (selected string, links []link, err error) {
	selected = r.GetParam(name)
	if selected == "" {
		selected = values[0]
	}

	for _, value := range values {
		links = append(links, link{Label: value, URL: r.BuildURLWith(name, value), Current: value == selected})
	}

	if !slices.Contains(values, selected) {
		err = newBadRequestError("query parameter %s must be one of %q, not %.80q", name, values, selected)
	}
	return selected, links, err
}

// addLinkCounts sets each link's Count from countsByLabel, and drops links with a count of 0 unless they are current.
func addLinkCounts(links []link, countsByLabel map[string]int) []link {
	var result []link
	for _, l := range links {
		count := countsByLabel[l.Label]
		if l.Current || count > 0 {
			l.Count = formatCount(count)
			result = append(result, l)
		}
	}
	return result
}
