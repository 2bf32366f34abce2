task: 2afc

session:
  {repeats: 1, fixation: 0, feedback: 0, conditions: {a: , b: }, text: {consent: May we},
   check: [{question: Which, options: [this, that], answer: 2}]}
online: {recruiter: prolific, finished: {code: DONE42}, max_participants: 2, datapipe: abc123}

