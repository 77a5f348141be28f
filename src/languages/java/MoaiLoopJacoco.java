import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import org.jacoco.agent.AgentJar;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.CoverageBuilder;
import org.jacoco.core.analysis.ICounter;
import org.jacoco.core.analysis.ISourceFileCoverage;
import org.jacoco.core.tools.ExecFileLoader;

/**
 * Does for moai-loop what JaCoCo's build plugins do, where only its libraries are installed.
 *
 * <p>{@code agent FILE} writes the agent to FILE. {@code report COUNTS [CLASSES REPORT]...} writes an LCOV report for
 * each folder of classes.
 */
final class MoaiLoopJacoco {
    private MoaiLoopJacoco() {}

    public static void main(String[] args) throws IOException {
        if (args[0].equals("agent")) {
            AgentJar.extractTo(new File(args[1]));
            return;
        }
        ExecFileLoader counts = new ExecFileLoader();
        counts.load(new File(args[1]));
        for (int index = 2; index < args.length; index += 2) {
            CoverageBuilder coverage = new CoverageBuilder();
            new Analyzer(counts.getExecutionDataStore(), coverage).analyzeAll(new File(args[index]));
            try (PrintWriter report = new PrintWriter(args[index + 1], "UTF-8")) {
                report.println("TN:");
                for (ISourceFileCoverage file : coverage.getSourceFiles()) {
                    write(file, report);
                }
            }
        }
    }

    private static void write(ISourceFileCoverage file, PrintWriter report) {
        String folder = file.getPackageName().isEmpty() ? "" : file.getPackageName() + "/";
        report.println("SF:" + folder + file.getName());
        for (int line = file.getFirstLine(); line <= file.getLastLine(); line++) {
            ICounter instructions = file.getLine(line).getInstructionCounter();
            if (instructions.getTotalCount() > 0) {
                report.println("DA:" + line + "," + instructions.getCoveredCount());
            }
        }
        report.println("end_of_record");
    }
}
