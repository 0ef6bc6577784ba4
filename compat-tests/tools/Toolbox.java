import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Calls the main methods of Kafka's tools one after another, which saves a JVM start for each.
 * A line of input is {"class", "args", "stdin"}, and a line of output is {"status", "output"}.
 */
public final class Toolbox {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final AtomicReference<Map<String, Object>> RESULT = new AtomicReference<>();
    private static final ByteArrayOutputStream OUTPUT = new ByteArrayOutputStream();

    /** Unwinds a tool that has asked the JVM to exit. */
    private static final class Exited extends Error {
        private static final long serialVersionUID = 1;
    }

    private Toolbox() {}

    public static void main(String[] args) throws Exception {
        BufferedReader calls = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream results = System.out;
        // Some tools close the stream that they print to.
        PrintStream captured = new PrintStream(OUTPUT, true, StandardCharsets.UTF_8) {
            @Override
            public void close() {}
        };
        System.setOut(captured);
        System.setErr(captured);
        org.apache.kafka.common.utils.internals.Exit.setShutdownHookAdder((name, hook) -> {});
        org.apache.kafka.common.utils.internals.Exit.setExitProcedure((status, message) -> {
            finish(status);
            throw new Exited();
        });
        org.slf4j.LoggerFactory.getLogger(Toolbox.class); // It introduces itself on first use.

        for (String line = calls.readLine(); line != null; line = calls.readLine()) {
            results.println(JSON.writeValueAsString(call(JSON.readTree(line))));
            results.flush();
        }
    }

    private static Map<String, Object> call(JsonNode call) throws Exception {
        RESULT.set(null);
        OUTPUT.reset();
        System.setIn(new ByteArrayInputStream(call.get("stdin").asText().getBytes(StandardCharsets.UTF_8)));
        Object args = JSON.treeToValue(call.get("args"), String[].class);
        try {
            Class.forName(call.get("class").asText()).getMethod("main", String[].class).invoke(null, args);
        } catch (InvocationTargetException thrown) {
            System.err.println(thrown.getCause());
            finish(1);
        }
        finish(0);
        return RESULT.get();
    }

    /** Only the first call counts, since a real exit would have ended the tool there. */
    private static void finish(int status) {
        RESULT.compareAndSet(null, Map.of("status", status, "output", OUTPUT.toString(StandardCharsets.UTF_8)));
    }
}
