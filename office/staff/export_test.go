package staff

const MaxFiles = maxFiles
