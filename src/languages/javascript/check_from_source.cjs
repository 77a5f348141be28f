// Checks one TypeScript project as `tsc --noEmit` would, except that the projects which it refers
// to are read from their source. tsc would read whatever their last build left behind.
//
// The arguments are the folder of the `typescript` package and the project file.

const [, , library = "", project = ""] = process.argv;
const ts = require(library);

/** @type {{category: number}[]} */
const diagnostics = [];
const settings = ts.getParsedCommandLineOfConfigFile(
  project,
  { noEmit: true },
  {
    ...ts.sys,
    onUnRecoverableConfigFileDiagnostic: (/** @type {{category: number}} */ found) =>
      diagnostics.push(found),
  },
);
const host = ts.createCompilerHost(settings?.options ?? {});
host.useSourceOfProjectReferenceRedirect = () => true;

if (settings) {
  const program = ts.createProgram({
    rootNames: settings.fileNames,
    options: settings.options,
    projectReferences: settings.projectReferences,
    configFileParsingDiagnostics: settings.errors,
    host,
  });
  diagnostics.push(...ts.getPreEmitDiagnostics(program));
}
process.stdout.write(ts.formatDiagnostics(diagnostics, host));
process.exitCode = diagnostics.length > 0 ? 1 : 0;
