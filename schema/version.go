package schema

import "fmt"

// NewerFormatError reports stored data that was written by a later release of Evalloop.
type NewerFormatError struct {
	// Subject names the data, such as a database file.
	Subject                        string
	FoundVersion, SupportedVersion int
}

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("%s has format %d, but this release supports only formats up to %d; upgrade Evalloop",
		e.Subject, e.FoundVersion, e.SupportedVersion)
}

// ValidateFormatVersion returns a *NewerFormatError if foundVersion is greater than supportedVersion.
func ValidateFormatVersion(subject string, foundVersion, supportedVersion int) error {
	if foundVersion > supportedVersion {
		return &NewerFormatError{Subject: subject, FoundVersion: foundVersion, SupportedVersion: supportedVersion}
	}
	return nil
}
