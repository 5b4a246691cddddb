// Opens a row that has a label already, and sends the answer as a review of that label.

import { get } from "./api.js";
import { warn } from "./notices.js";
import { sendAnswers } from "./outbox.js";
import { openRow } from "./row-dialog.js";

/** `earlier` is as `openRow` takes it. `answered` is called once the answer is kept. */
export async function reviewRow(position, earlier, signal, answered = () => {}) {
  const row = await get(`rows/${position}`).catch(warn);
  if (!row || signal.aborted) return;
  openRow(row, earlier, ({ label, note }) => {
    sendAnswers([{ row, label, note }], true);
    answered();
  });
}
