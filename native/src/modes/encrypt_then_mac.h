/* The order of work that EAX and GCM share. The includer defines `mode`, which holds an es_keyed `cipher`:
 *
 *   derive(m)                                   what follows from the key alone
 *   start(m, stream, tag, nonce, size)          the first counter, and the nonce's part of the tag
 *   authenticate(m, tag, job, ciphertext, size) adds the rest to the tag */

ES_INLINE void run_job(const mode *m, const es_batch *batch, es_job *job) {
  const uint8_t tag_size = m->cipher.block_size;
  const uint32_t size = job->input_size - (batch->opening ? tag_size : 0);
  es_stream stream = {.output = job->output, .input = job->input, .size = size, .precompute = true};
  _Alignas(8) uint8_t tag[ES_MAX_BLOCK_SIZE] = {0};
  start(m, &stream, tag, job->nonce, es_nonce_size(batch, job));
  if (!batch->opening) es_ctr(&m->cipher, &stream);
  authenticate(m, tag, job, batch->opening ? job->input : job->output, size);
  if (batch->opening) {
    es_xor_block(tag, job->input + size, tag_size);
    es_reject_if(load64(tag) | load64(tag + 8), job, size);
    if (job->status == ES_OK) es_ctr(&m->cipher, &stream);
  } else {
    memcpy(job->output + size, tag, tag_size);
  }
}

/* The messages of a run share one key, which is then expanded once. */
ES_INLINE void run_jobs(mode *m, const es_batch *batch, const es_block_cipher *cipher, void *keys) {
  m->cipher = es_keyed_on(batch->features, cipher, keys);
  const es_job *previous = NULL;
  for (es_job *job = batch->jobs; job < batch->jobs + batch->count; job++) {
    if (!es_is_due(batch, job)) continue;
    if (previous == NULL || job->key != previous->key) {
      cipher->expand(keys, job->key, cipher->key_size);
      derive(m);
    }
    previous = job;
    run_job(m, batch, job);
  }
}
