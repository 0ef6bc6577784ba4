import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;

/** Reads a JSON array of pairs of schemas, and prints what Apache Avro makes of each of the two. */
public final class AvroOracle {
    /** A schema's text, or why it is invalid, and whether it reads data written with the other. */
    public record Opinion(String text, String error, boolean readsOther) { }

    private AvroOracle() { }

    public static void main(String[] args) throws IOException {
        ObjectMapper json = new ObjectMapper();
        List<List<Opinion>> opinions = new ArrayList<>();
        for (String[] pair : json.readValue(System.in, String[][].class)) {
            opinions.add(List.of(judge(pair[0], pair[1]), judge(pair[1], pair[0])));
        }
        json.writeValue(System.out, opinions);
    }

    private static Opinion judge(String reader, String writer) {
        Schema parsed;
        try {
            parsed = new Schema.Parser().parse(reader);
        } catch (AvroRuntimeException e) {
            return new Opinion("", e.toString(), false);
        }
        return new Opinion(parsed.toString(), "", reads(parsed, writer));
    }

    private static boolean reads(Schema reader, String writer) {
        try {
            return SchemaCompatibility.checkReaderWriterCompatibility(reader, new Schema.Parser().parse(writer)).getType()
                == SchemaCompatibility.SchemaCompatibilityType.COMPATIBLE;
        } catch (RuntimeException e) {
            // It throws if a field's name and aliases match several fields of the writer.
            return false;
        }
    }
}
