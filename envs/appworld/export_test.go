package appworld

// InstallFrom installs a bundle other than the official one.
var InstallFrom = install
