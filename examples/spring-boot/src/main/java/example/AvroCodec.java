package example;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Component;

/** The registry's wire format: a zero, the schema's id, then Avro. A real application would use a serializer library, which caches. */
@Component
class AvroCodec {
  private static final int HEADER_BYTES = 5;

  private final HttpClient http = HttpClient.newHttpClient();
  private final ObjectMapper json = new ObjectMapper();
  private final String registryUrl;

  AvroCodec(@Value("${spring.kafka.properties.schema.registry.url}") String registryUrl) {
    this.registryUrl = registryUrl;
  }

  byte[] encode(String topic, GenericRecord value) throws IOException, InterruptedException {
    var schema = HttpRequest.BodyPublishers.ofString(json.writeValueAsString(Map.of("schema", value.getSchema().toString())));
    int id = send(request("/subjects/" + topic + "-value/versions").POST(schema)).get("id").asInt();
    var out = new ByteArrayOutputStream();
    out.write(ByteBuffer.allocate(HEADER_BYTES).putInt(1, id).array());
    new GenericDatumWriter<GenericRecord>(value.getSchema()).write(value, EncoderFactory.get().directBinaryEncoder(out, null));
    return out.toByteArray();
  }

  GenericRecord decode(byte[] value) throws IOException, InterruptedException {
    int id = ByteBuffer.wrap(value).getInt(1);
    Schema schema = new Schema.Parser().parse(send(request("/schemas/ids/" + id)).get("schema").asText());
    var body = DecoderFactory.get().binaryDecoder(value, HEADER_BYTES, value.length - HEADER_BYTES, null);
    return new GenericDatumReader<GenericRecord>(schema).read(null, body);
  }

  private HttpRequest.Builder request(String path) {
    return HttpRequest.newBuilder(URI.create(registryUrl + path)).header("Content-Type", "application/json");
  }

  private JsonNode send(HttpRequest.Builder request) throws IOException, InterruptedException {
    HttpResponse<String> response = http.send(request.build(), HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() != 200) {
      throw new IOException("the registry answered " + response.body());
    }
    return json.readTree(response.body());
  }
}
